"""What follows a search or a training on the user's data: fits, and the alternatives to the winner."""
