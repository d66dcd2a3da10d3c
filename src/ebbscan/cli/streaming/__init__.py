"""What the commands that use a lasting state have in common."""
