"""Where our own ship is and how she lies, at any moment. Motion and fusion both need it."""
