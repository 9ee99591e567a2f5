"""Everything reusable: tools that it wrote, procedures that it knows by heart, and instructions."""
