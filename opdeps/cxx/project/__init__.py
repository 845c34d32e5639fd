"""From folders and build files to one compile command per translation unit."""
