"""The ways in which other systems start a published flow."""

from fastapi import APIRouter

router = APIRouter()
