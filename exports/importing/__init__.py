"""Adding files to a project. All of them are read and checked before anything is written."""
