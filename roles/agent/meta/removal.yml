---
discards: [/usr/local/lib/motley/node]
