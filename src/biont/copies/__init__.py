"""Forks, exports, imports and backups.

Each begins by taking a parcel: a folder of plain data, which an archive holds as it is. Whatever is made of a parcel
is built afresh by the host, so a stranger's brings no database, no git repository and no link of its own.
"""
