"""What methods share. Nothing in this folder is a method."""
