"""From voice vectors to turns."""
