"""The owner's Telegram bot."""
