"""What the host keeps in the user's state folder and shares with other hosts and commands."""
