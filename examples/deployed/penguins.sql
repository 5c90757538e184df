CASE
  WHEN CAST(`flipper_length_mm` AS REAL) / (CAST(`flipper_length_mm` AS NUMERIC) = `flipper_length_mm`) <= 206.0 OR CAST(`flipper_length_mm` AS REAL) / (CAST(`flipper_length_mm` AS NUMERIC) = `flipper_length_mm`) IS NULL THEN CASE
    WHEN CAST(`bill_length_mm` AS REAL) / (CAST(`bill_length_mm` AS NUMERIC) = `bill_length_mm`) > 43.4 THEN 'Chinstrap'
    ELSE 'Adelie'
  END
  WHEN `island` COLLATE BINARY NOT IN ('Dream', 'Torgersen') OR `island` IS NULL THEN 'Gentoo'
  WHEN `island` COLLATE BINARY = 'Torgersen' THEN 'Adelie'
  ELSE 'Chinstrap'
END
