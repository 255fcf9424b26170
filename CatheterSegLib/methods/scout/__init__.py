"""Scout: an overview of the whole volume, a survey of what it turns up, and a tracer on that."""
