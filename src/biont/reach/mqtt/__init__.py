"""MQTT: a creature publishes to its owner's broker, and is woken by the topics that it subscribes to."""
