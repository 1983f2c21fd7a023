"""What a note's text means in Obsidian. Nothing here touches a file."""
