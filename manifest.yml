# cf push --task, then cf run-task stint-example. docs/cloud-foundry.md has the steps before that.
applications:
  - name: stint-example
    path: examples/employees
    buildpacks: [stint]
    no-route: true
    services: [stint-db]
    processes:
      - type: task
        memory: 64M
        disk_quota: 256M
      - type: web
        instances: 0
        memory: 64M
        health-check-type: process
