"""From one translation unit to plain facts. No libclang object leaves this package."""
