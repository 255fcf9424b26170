"""Scout: a light survey of the whole volume, and a closer look at what it turns up."""
