"""Mail, archives, folders and ranges become patches, and patches become trees."""
