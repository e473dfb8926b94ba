"""Inputs become patches, patches become trees and hunks, and any subset of hunks becomes a tree."""
