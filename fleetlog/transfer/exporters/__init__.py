"""Moving out: a workspace as a `folder` of Markdown, or as `tables` for a notebook or a spreadsheet."""
