"""What runs inside the sandbox around a user's script."""
