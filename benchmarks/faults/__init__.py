"""Writers killed at random: nothing acknowledged may be lost."""
