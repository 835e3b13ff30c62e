"""Recognition of a recording by its content, so that its user data follows it to another file."""
