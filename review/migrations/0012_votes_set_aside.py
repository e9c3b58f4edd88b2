from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("review", "0011_cached_reports")]

    operations = [
        migrations.AddIndex(
            "review",
            models.Index(
                condition=~models.Q(set_aside=""), fields=["item"], name="votes_set_aside"
            ),
        )
    ]
