apiVersion: v2
name: greeter
description: A web server that answers with a greeting
version: 0.1.0
