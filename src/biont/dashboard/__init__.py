"""The pages that the owner's browser sees."""
