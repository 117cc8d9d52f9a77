"""What people have confirmed or corrected in `quoth review`: labels with their places, and the file that keeps them."""
