# PLACEHOLDER
"""Policy versions."""

from fastapi import APIRouter

router = APIRouter()
