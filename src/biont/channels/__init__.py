"""The console's and Telegram's side in the host: one command table, and the texts of both."""
