"""Can the audit be trusted, and how fast is it?"""
