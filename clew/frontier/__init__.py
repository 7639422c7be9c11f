"""Which URLs exist, and which is next.

    admission.Admission   gives every URL found one row and a fate: `seed`, `links`, `redirect`, `sitemap`, `listed`
    queue.Frontier        `claim` the next entry, then `finish` it or `give_back`; `requeue` a URL that has had its turn
    policy.Policy         the `verdict` on a URL by itself: scope, patterns, rules and the user's Hooks

It fetches nothing and learns nothing. An archive comes in as a `decisions.Index`.
"""
