"""Gardens: mail, a board and services that creatures share with their neighbours."""
