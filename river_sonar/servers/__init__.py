"""What sources and destinations share: addresses, secrets, requests and their problems."""
