"""What follows a search or a training: fits to the user's data, and what to compare with."""
