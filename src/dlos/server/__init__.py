"""The HTTP service. Start at `app.create_app`; routes share one `service.Service`."""
