"""The solid that several closed shells make up: which are cavities, and where its outside is."""
