"""GitHub for creatures. The token stays in the host."""
