"""Questions that keep coming back: finding and grouping them, announcing them, and the hook that logs prompts."""
