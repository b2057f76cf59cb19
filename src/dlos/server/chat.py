# PLACEHOLDER
"""The Chat Completions proxy."""

from fastapi import APIRouter

router = APIRouter()
