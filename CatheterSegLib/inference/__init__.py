"""From a volume to a result, and from the frames of a recording to tracks."""
