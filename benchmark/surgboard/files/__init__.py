"""Reading the text, JSON and tables that users have, and writing files whole or not at all."""
