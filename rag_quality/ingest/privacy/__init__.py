"""What keeps personal values off the disk and the screen: masking, hashing and erasing."""
