"""What comes of sampling: the draws, their diagnostics and verdict, and their files."""
