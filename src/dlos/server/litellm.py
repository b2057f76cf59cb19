# PLACEHOLDER
"""LiteLLM's guardrail endpoint."""

from fastapi import APIRouter

router = APIRouter()
