def sort_links(url: str) -> str:
    """Sort a page's links into internal, external and social."""
    return (
        f"Open {url} with navigate, then call links. Sort every link into internal (the page's own site), "
        "social (profiles and share links on social networks) and external (the rest). Give a table for each, "
        "with the link's text and address."
    )


def check_page(url: str) -> str:
    """Try a page as a user would, and report its faults."""
    return (
        f"Open {url} with navigate, and try its main controls without buying, sending or deleting anything. "
        "Look for errors with console and for failed requests with network. Then resize to 390 by 844 and take a "
        "screenshot. Report each fault, worst first, with the steps that show it."
    )
