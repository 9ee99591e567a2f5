"""Schedules, watchers and webhooks: what happens to a creature without anybody asking at that moment."""
