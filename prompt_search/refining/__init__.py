"""What follows a search or a training on the user's data: fits, and the winner's rivals."""
