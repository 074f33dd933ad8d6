"""What a picture of a tree shows and where, apart from any file format."""
