"""What every other part builds on: element types, native memory and the store interface."""
