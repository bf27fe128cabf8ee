"""What is too long for the cells of the chapter `competition`."""
