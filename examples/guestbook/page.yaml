apiVersion: v1
kind: ConfigMap
metadata:
  name: guestbook-page
data:
  index.html: |
    <!doctype html>
    <title>Guestbook</title>
    <h1>Welcome</h1>
    <p>To sign this guestbook, add your name here and commit it.</p>
