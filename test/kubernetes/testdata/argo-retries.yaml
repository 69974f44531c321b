# A workflow's retryStrategy applies to each template that has none of its own: here, to the two steps as a whole.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  name: test
spec:
  entrypoint: both
  retryStrategy: {limit: 1}
  templates:
    - name: both
      steps:
        - - name: good
            templateRef: {name: orders, template: run}
        - - name: bad
            templateRef: {name: orders, template: run}
            arguments:
              parameters:
                - {name: id, value: seven}
