"""Reading a file of any format into one table of rows and columns."""
